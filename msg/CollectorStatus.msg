# What the collector has recorded. Published on `collector_status`, reliable and transient-local, on every change.
string file              # absolute path of the pairs file
uint32 pairs             # pairs on disk, those of earlier runs included
uint32 kept              # poses kept by this run
uint32 rejected          # poses rejected by this run
string[] reasons         # why, most frequent first
uint32[] reason_counts
string[] notes           # skipped messages, and what was noticed about clocks, publishers and the file
