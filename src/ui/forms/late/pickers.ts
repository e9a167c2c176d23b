import * as pickers from '../widgets/picker-widgets.ts';
import { providePickers } from './stand-ins.ts';

providePickers(pickers);
