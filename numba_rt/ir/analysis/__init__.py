"""What can be known of a function. Nothing here changes one."""
