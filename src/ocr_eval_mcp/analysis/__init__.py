"""What can be worked out from readings: order, fusion, estimates, search."""
