"""What any GPU needs: address spaces, missing features and group copies."""
