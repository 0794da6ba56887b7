"""Builders of test inputs. They share no code with the readers that they test."""
