"""The part of plugin protocols 5 and 6 that Ordino speaks.

Only the numbers and types of fields travel, so one set of messages serves both protocols, under
names of our own. Our own package names also keep them apart from any other description of the
protocol that a host program has loaded.

The files are proto2, which has the same encoding as the protocols' proto3 but does not refuse a
whole reply over one string that is not UTF-8. An enum is declared as its number, since proto2
hides a value that it does not know, and a map as its list of entries.

After a change to a `.proto` file, run scripts/generate_stubs.py.
"""
