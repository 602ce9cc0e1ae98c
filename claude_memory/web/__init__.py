"""The local web interface. pages/ has the routes, templates/ has their HTML, and actions.py has the buttons."""
