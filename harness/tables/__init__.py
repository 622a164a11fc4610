"""The reader of tables: users' data, and results that a spreadsheet saved again."""
