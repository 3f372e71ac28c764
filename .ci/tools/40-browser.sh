# The browser in which exported pages are tested.
debian_programs chromium
