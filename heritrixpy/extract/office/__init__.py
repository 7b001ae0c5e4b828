"""Links in text documents, spreadsheets and presentations, with a module for each container."""
