"""Known colours to fit a map to: charts, tables of pairs and colour spaces."""
