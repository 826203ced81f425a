"""The long-period-variable search of Palomar Gattini-IR. Sections are those of Suresh+2024."""
