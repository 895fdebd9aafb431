"""Reads pickle and joblib files without running code from them."""
