"""What the end-to-end tests share: real servers, clients and command-line tools."""

import os

# The tests start programs while gRPC's threads run. Its fork handlers would only get in the way.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
