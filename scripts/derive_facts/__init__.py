"""Derives facts about resource types. `scripts/facts` runs it, and docs/facts.md has the method.

A survey asks each provider about each of its types, and keeps the answers:

    providers, session, endpoint    the real binaries, cut off from every remote
    samples, replacement, survey    made-up objects, and what a provider does with them

Rules turn the answers into facts:

    aws, google, azure, data        one module for each source
    rules, writing                  which rules apply to a provider, and the files

And three checks judge the result: agreement, names and coverage.
"""
