"""Tables, figures and HTML reports. Imports nothing, so that rendering does not load Matplotlib."""
