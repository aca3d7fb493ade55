"""Fitting and applying word experts."""
