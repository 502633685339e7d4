"""One run of one data set, from listing what has arrived to its outcome. None of it needs Prefect."""
