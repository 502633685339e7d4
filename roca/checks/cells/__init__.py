"""Flag implausible cells over all rows, and explain them. Start at `screening.py`.

A change in the world carries the other columns and the label along, and a fault of recording does not (Schölkopf et
al. 2012). The samples show which signs a column has more often than usual. The scan then flags those in all rows, and
in every column also looks for the few cells that lie far out.
"""
