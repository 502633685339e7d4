"""Encoded rows in blocks of fixed size, for passes over all the data.

Blocks are cut by position among all rows, not by shard. So neither sharding nor the number of workers changes a draw
or the order of a sum.
"""
