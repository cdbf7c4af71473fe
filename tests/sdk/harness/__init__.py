"""The gateway under test, the SDKs in front of it and a scripted provider behind it."""
