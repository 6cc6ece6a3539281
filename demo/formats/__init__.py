"""In and out: the experiment file, spreadsheets, the HTML report and code."""
