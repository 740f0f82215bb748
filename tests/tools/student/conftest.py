# The tests run these notebooks with answers, so nbval need not.
collect_ignore = ["release_0_2_0"]
