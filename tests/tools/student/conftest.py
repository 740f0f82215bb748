collect_ignore = [
    "release_0_2_0"
]  # The tests run these notebooks with answers, and nbval need not.
