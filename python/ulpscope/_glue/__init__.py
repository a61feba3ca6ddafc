"""What runs beside a user's operator. It moves bits and passes launches on, and judges nothing.

The binary carries a copy of these modules, so they import each other only by relative names.
"""
