_target_: harness.measures.Data
path: ???
columns: null
standardize: false
flatten: false
guard: null  # [LOW,HIGH], in the file's units
guard_share: 0.01
delimiter: null  # comma, semicolon, tab, space or one character; found from the file
decimal: null  # point or comma; found from the file
encoding: null
skip_rows: 0
last_row: null  # counted from the top of the file
header: null  # whether the first row after skip_rows is the header; found from the file
footer: true  # false: the last rows are data, whatever they look like
pool_blocks: false
missing: refuse  # or drop
missing_values: null  # a list, such as [-999]; [] says that there are none
sheet: null
loc: 0.0
scale: 1.0
dim: 1
unit_variance: false
