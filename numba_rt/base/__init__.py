"""What every layer needs: settings, locks, signals and the disk cache's storage."""
