"""Calamine reads the values of a workbook. Each format has a module for what it leaves out."""
