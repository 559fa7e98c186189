"""Sends the same random requests to watchkv and to etcd, and compares the answers."""
