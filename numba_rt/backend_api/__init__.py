"""What a back end provides, and how one is found."""
