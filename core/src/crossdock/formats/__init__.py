"""The bundled project formats. Each is a plugin like any other."""
