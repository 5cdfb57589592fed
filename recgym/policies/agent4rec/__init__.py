"""Policies for Agent4Rec alone."""
