"""What is done to the rows of whole stars, for every format: times, magnitudes and cameras."""
