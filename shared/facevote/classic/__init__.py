"""Wang, Plataniotis and Venetsanopoulos, "Combining features and decisions for face detection", as written."""
