"""HTTP messages, cookies and authentication, without any I/O."""
