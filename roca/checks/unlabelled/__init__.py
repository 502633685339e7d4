"""The trial of unlabelled data: does it help a learner on these rows?"""
