"""Summaries for people, as text and as HTML. The core counts; this package only lays out."""
