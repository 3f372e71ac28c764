# An RPC client that was written for Pi.
npm_programs pi-acp pi-acp@0.0.34
