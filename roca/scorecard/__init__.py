"""How often the tests are right, wrong and undecided, on data whose direction is known."""
