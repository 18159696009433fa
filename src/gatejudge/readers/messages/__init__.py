"""Conversations: one file for each way of spelling a message."""
