"""Files, archives and tables in memory as columns, before anything is known of their meaning."""
