"""Further Python processes, which plan the roots of an estate whose expressions take the time.

One process evaluates on one core only. But a helper takes a quarter of a second to start, and a
configuration takes longer to send than to evaluate once. So helpers get only the roots that
evaluate the same modules many times over, and only if there are several such roots.

    crew       the command's side: which roots go to a helper, and to which
    helper     what runs in each
    messages   what the two say to each other
"""
