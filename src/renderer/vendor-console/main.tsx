import { mount } from '../ui/mount.tsx';
import '../ui/styles/index.css';
import { Frame } from './frame.tsx';
import './vendor-console.css';

mount(<Frame />);
