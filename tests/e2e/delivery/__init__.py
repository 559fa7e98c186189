"""Clients and models for latest-only watches, sync watches and durable observers."""
