"""Model folders, and the trees and networks that they hold."""
