"""Networks that play without torch, with their features and their files."""
