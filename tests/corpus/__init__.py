"""Kernels that are right or wrong, by which the check itself is judged.

The labels are model-labelled: a kernel's name begins with `right` or `wrong`. A right kernel
computes the problem's formula in its own type or a wider one, in any order. A wrong one computes
something else, by however little. tests/bench/checking.py runs them all.
"""
