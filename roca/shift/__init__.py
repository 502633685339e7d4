"""The tests of cause and mechanism, under each direction. Throughout, "old" rows are the reference's."""
