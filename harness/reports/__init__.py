"""What is made from a results folder: tables, plots and reports."""
