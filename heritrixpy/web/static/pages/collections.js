import { empty } from "../lib/blocks.js";

export const collectionsPage = () => empty("Collections");
