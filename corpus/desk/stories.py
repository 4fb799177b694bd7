"""Draws the ingredients of a run, and lets its agents and their neighbours take turns."""

from __future__ import annotations

from corpus.desk.agents import Activity, Agent, advance
from corpus.desk.host import Session
from corpus.desk.neighbours import Ingredient, Neighbours
from corpus.desk.product import Product
from corpus.desk.world import ROOTS, SUBFOLDER, TOP, World


def play_story(world: World, product: Product) -> None:
    """Plays until every call has ended. Only a dev server is left running."""
    dice = world.dice
    share = dice.choice((0.15, 0.35, 0.6))
    ingredients = {ingredient for ingredient in Ingredient if world.chance(share)}
    if world.chance(0.5):
        ingredients.add(Ingredient.HAND_EDITS)
    world.tell(f"Ingredients: {', '.join(sorted(item.name.lower() for item in ingredients)) or 'none'}")
    neighbours = Neighbours(world, ingredients)

    activities: list[Activity] = []
    is_in_subfolder = neighbours.mixes(Ingredient.SUBFOLDER, 1, "start in a subfolder")
    first = Session(world, product, "A", SUBFOLDER if is_in_subfolder else TOP)
    activities.append(Agent(neighbours, first, activities).work(dice.choice((1, 2, 2, 3))))
    if neighbours.mixes(Ingredient.SECOND_SESSION, 1, "second session"):
        second = Session(world, product, "B", dice.choice(ROOTS) if is_in_subfolder else TOP)
        activities.append(Agent(neighbours, second, activities).work(dice.choice((1, 1, 2))))

    while activities:
        advance(activities, dice.choice(activities))
        # Or the neighbours would do ever more, the more activities are waiting for their turn.
        if world.chance(1.5 / (len(activities) + 1)):
            neighbours.act()
    for _ in range(dice.randint(0, 4)):
        neighbours.act()
