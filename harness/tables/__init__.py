"""The reader of tables: users' data, and results that a spreadsheet saved again."""

from harness.tables.layout import Options as Options
from harness.tables.table import Table as Table
from harness.tables.table import read_table as read_table
