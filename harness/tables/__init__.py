"""The reader of tables: users' data, and results that a spreadsheet saved again.

What it makes of each thing in a file:

- The delimiter: it is the one of tab, `;`, `|`, comma and spaces that best splits up to 150 rows
  from all over the file.
- Lines that start with `#`, `%` or `//`: comments, but for a row of data whose name starts so, as
  `#12` and `% fat` do. One is the header only if it has exactly one name for each column, and no
  other row has.
- A header that is one name short: the first column holds row names if it is quoted, is text,
  counts the rows, or stands under blank space. Otherwise the row is refused, or between spaces a
  title.
- A row of units below the header: it is passed over.
- Empty rows and comments between rows of numbers: they are passed over, unless a new block seems
  to start: after an empty row and a comment, a comment like the one above the block, or two empty
  rows in a file split at spaces; or where the width changes, or one of the first two columns
  starts again.
- Text between rows of numbers: a second block starts.
- Numbers of another shape, apart from the table: they are a second block if they stand without
  words, or if three rows, or two under a header, have two each. Settings such as `Gain,5` are
  text.
- A first or last row with numbers out of place; a first row of years, or of a series such as 0,
  1, 2…: it is refused, naming `skip_rows` or `last_row`, and `header` or `footer`. If it has the
  names that you ask for, it is the header.
- A row with more cells than the others: it is refused, unless they are only a note.
- `Subtotal` or `Total` rows elsewhere: they are left out if they are the sum of the group above
  or below.
- A summary that is right within 1% or the rows' rounding, or that has rows below it: it is
  refused, naming `last_row` and `footer`.
- Any other first or last row that is the sum of the rest: it is data, and pointed out.
"""
