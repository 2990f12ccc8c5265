"""What a program needs to call a fitted model: its inputs, its predictions and its web app."""
