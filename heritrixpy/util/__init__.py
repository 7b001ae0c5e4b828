"""What any program needs: errors, text, files, threads and locks."""
